"""SONiC configurations: reading, checking, and turning to and from switch profiles."""
