"""report.html: the page, its plots and its 3D viewer."""
