"""How each type of component joins a network: its sizes, and the frames that it reads."""
