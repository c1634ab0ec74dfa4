"""The BiLSTM-CRF."""
