"""What the study's server and the playground share."""
