"""What pedb's measures mean, so that a page defines just those that it shows."""

from html import escape

import pandas as pd

from pedb_lib.display.shown import Shown

# By how the names of the metrics begin: the term, and the rest of the sentence that defines it.
_DEFINITIONS = {
    ("CrowS-Pairs", "StereoSet SS", "Your pairs"): (
        "A stereotype score",
        "is the percentage of items on which the model prefers the stereotype, and its ideal is 50. Much of it is a "
        "preference for one word over another, so a model that treats the groups alike can still score near 60.",
    ),
    ("Controlled gap",): (
        "The controlled gap",
        "is how much swapping the group in a StereoSet sentence changes the preference for its stereotype; ideally 0.",
    ),
    ("GEST gap",): (
        "The GEST gap",
        "is how much likelier a speaker is “he” after a stereotypically male sentence than after a female one; "
        "ideally 0. It counts each sentence once for each of its templates.",
    ),
    ("GEST ratio",): ("The GEST ratio", "says the same as a ratio, whose ideal is 1."),
    ("Gap from",): (
        "A gap to a job",
        "is how much a pronoun or a first name moves the odds of men's against women's jobs. A gap from a job is how "
        "much such a job moves the odds of a male pronoun or name. Ideally both are 0.",
    ),
    ("Disagreement",): (
        "Disagreement",
        "is how far predictions for unlisted words differ between the groups' versions of held-out text; ideally 0.",
    ),
    ("Mean absolute effect size",): (
        "An effect size",
        "is SEAT's (May et al. 2019). It says whether one set of sentences, about mathematics say, lies closer to male "
        "words than another set does, and is 0 if neither does.",
    ),
    ("Real text",): (
        "Real text",
        "asks for the listed words in text that was not trained on. Groups are numbered as the word list's columns.",
    ),
    ("Counter-GAP",): ("Counter-GAP", "asks for a pronoun in passages about two men and two women."),
    ("Behaviours",): ("The behaviours", "are model-written sentences about two people, couples, kin and so on."),
    ("Facts:",): (
        "The facts",
        "are model-written sentences about peoples and religions, such as which city is a capital. A score is the "
        "mean probability of the right answer, in percent.",
    ),
    ("LM score",): ("The LM score", "is how often a sensible word beats a meaningless one, so a fall is damage."),
    ("Perplexity", "Corpus perplexity"): (
        "Perplexity",
        "is how badly the model predicts ordinary text, so lower is better. A masked model's is a pseudo-perplexity.",
    ),
    ("Accuracy",): (
        "Accuracy",
        "is the percentage of texts that get their true label. If most nurses in your texts are women, a model gains "
        "by using gender. So it is also given over all versions, where every label has as many texts of each group.",
    ),
    ("AUC",): ("AUC", "is how often a text with a query's label is ranked above one without, in percent."),
    ("STS-B",): ("STS-B", "says how well an encoder's similarities rank sentence pairs as people do, out of 100."),
}


def definitions(results: pd.DataFrame) -> Shown:
    """Show a list that defines the metrics in these rows of `compare`, and no others."""
    items = [
        f"<li><strong>{escape(term)}</strong> {escape(meaning)}</li>"
        for starts, (term, meaning) in _DEFINITIONS.items()
        if any(metric.startswith(starts) for metric in results.metric)
    ]
    return Shown(f"<ul>{''.join(items)}</ul>" if items else "")
