"""What a person has said about which texts, and how it is kept."""
