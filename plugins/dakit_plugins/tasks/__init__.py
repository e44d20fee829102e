"""What is predicted: classes, ratings or numbers."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "task": {
            "classification": ".classes:Classification",
            "ratings": ".classes:Ratings",
            "regression": ".regression:Regression",
        }
    }
