"""Search programs, behind one interface. The kind of database decides which is used."""
