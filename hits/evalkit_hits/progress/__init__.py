"""What moves a study on: HITs are handed out and judged, the votes tested, and the rest dealt again."""
