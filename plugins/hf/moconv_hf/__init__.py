"""The frontend of moconv for Hugging Face language models."""
