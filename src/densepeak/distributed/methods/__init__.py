"""The methods as sequences of stages. Their rules are those of `densepeak.methods`."""
