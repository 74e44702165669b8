"""What a job gives back: the typed result, its verdict, and the files of its folder."""
