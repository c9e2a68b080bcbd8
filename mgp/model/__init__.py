"""A fitted formula: refitting, predicting and exporting. Nothing here is compiled."""
