"""CRF++: its templates, its text models and its output."""
