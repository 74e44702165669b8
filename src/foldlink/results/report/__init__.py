"""report.html. Python gathers its data and writes its text; the modules in scripts/ draw it."""
