"""The database: SQLite by default, or PostgreSQL. The only place that speaks SQL."""
