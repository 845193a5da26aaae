"""Training the small encoder that turns photos into a generator's latents."""
