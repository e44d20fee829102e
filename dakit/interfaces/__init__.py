"""What the core and every plugin agree on."""
