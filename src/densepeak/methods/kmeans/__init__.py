"""NDK-means: grid seeding, Lloyd's iterations and breathing."""
