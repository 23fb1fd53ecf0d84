"""The study that asks which system people prefer."""
