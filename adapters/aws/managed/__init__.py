"""What this adapter knows of the resources in a Terraform plan."""
