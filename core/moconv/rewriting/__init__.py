"""How a pass is declared, matched and applied."""
