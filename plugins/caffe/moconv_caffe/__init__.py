"""The Caffe frontend of moconv."""
