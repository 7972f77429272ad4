"""Quality of the critic and of the generated prompts."""
