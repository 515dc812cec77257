"""The scenarios' entities. They authorise nothing, and losing one loses no work."""
