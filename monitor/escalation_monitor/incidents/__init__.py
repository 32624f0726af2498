"""What is happening in each room, and what people have done about it."""
