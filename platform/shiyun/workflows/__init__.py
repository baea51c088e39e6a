"""What users ask for, put together from the layers below."""
