"""How columns become visible units: fitted once, stored in the model, then applied unchanged."""
