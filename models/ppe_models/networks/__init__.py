"""Each network, defined once: these modules are both trained through and exported."""
