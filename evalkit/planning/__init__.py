"""How large a study must be, found by simulating it. `plan.plan_study` is the way in."""
