"""Many devices on one MQTT broker: what they say (wire), the link (broker), and the hub."""
