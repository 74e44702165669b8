"""`rank`: given models of one protein or complex, put in order by the evidence."""
