"""The TensorFlow frontend: GraphDefs, MetaGraphs with checkpoints, and SavedModels."""
