"""Lists whose items may differ in shape, as the boxes from each level of an image pyramid do."""
