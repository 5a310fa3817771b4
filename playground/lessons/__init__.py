"""Lessons: data files that ask for a prediction, load a real run, and judge the student's own run."""

from playground.lessons.audit import audit_lesson
from playground.lessons.challenge import Verdict, check_challenge
from playground.lessons.shelf import lesson_cards

__all__ = ["Verdict", "audit_lesson", "check_challenge", "lesson_cards"]
