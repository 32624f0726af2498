"""The protocols of Gosztolya (2015) and of Lefter et al. (2022), on any corpus."""
