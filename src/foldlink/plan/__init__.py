"""From a job's files to what must be computed: subunits, mapped crosslinks and cost."""
