"""Moving the parts of one subunit about their hinges, as far as links or a map require."""
