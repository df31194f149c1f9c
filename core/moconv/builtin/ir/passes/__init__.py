"""Forms that OpenVINO's CPU runtime computes correctly, for ops that it would get wrong."""
