"""One module per similarity, each behind the protocol in `base`."""
