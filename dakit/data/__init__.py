"""From files to rows and labels."""
