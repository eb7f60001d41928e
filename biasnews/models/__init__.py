"""Networks, their Lightning modules, and sampling."""
