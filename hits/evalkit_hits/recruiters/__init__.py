"""Where workers come from: a plain link, MTurk or Prolific."""
