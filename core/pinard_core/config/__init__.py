"""The vignoble's folder and files, validated once."""
