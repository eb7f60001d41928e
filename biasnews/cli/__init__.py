"""Commands and the job launcher. Heavy libraries are imported only by the command that needs them."""
