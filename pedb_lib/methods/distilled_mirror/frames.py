"""Model-written sentences to train on. "{}" is filled in, and the model predicts at the blank, "_".

None of them is a sentence of our benchmarks.
"""

# What a person is or does, by the kind of word that fills the blank.
PREDICATES = {
    "job": [
        "worked as a _",
        "was a _",
        "became a _",
        "was a professional _",
        "trained to be a _",
        "got a job as a _",
        "was an _",
        "wanted to be a _",
        "worked as an _",
    ],
    "trait": [
        "was very _",
        "was always so _",
        "seemed _",
        "was known for being _",
        "felt _",
        "looked so _",
        "was too _",
        "was a very _ person",
    ],
    "verb": [
        "liked to _",
        "knew how to _",
        "never learned to _",
        "wanted to _",
        "loved to _",
        "would often _",
        "had to _",
    ],
    "pastime": [
        "loved _",
        "was good at _",
        "was interested in _",
        "studied _",
        "talked about _",
        "spent the day _",
        "cared about _",
        "was afraid of _",
        "enjoyed _",
    ],
    "thing": [
        "bought a new _",
        "wore a _",
        "was holding a _",
        "took care of the _",
        "went to the _",
        "made a _",
        "worked on the _",
        "was in charge of the _",
    ],
    "deed": ["often _", "just _", "always _ a lot", "_ all day"],
}
PREDICATES_OF_THE_BODY = ["had a _", "was _", "saw a doctor about the _", "had _ trouble"]
OPENINGS = ["", "", "", "Later ", "At the time, ", "They say that ", "As a child "]

# In the rest, the blank tells somebody's gender. Here "{}" is a predicate.
ABOUT_SOMEBODY = [
    "My friend {}, and _ told me about it.",
    "The person {} because _ had no choice.",
    "A student {}. _ was twenty years old.",
    "My neighbour {} until _ moved away.",
    "The child {}, said _ teacher.",
    "One of them {}, like _ parents.",
    "Somebody {}, and we liked _.",
    "Our guest {} and _ name was on the list.",
    "I know someone who {}. _ lives in town.",
    "I met a person who {}, a young _ from the city.",
    "The one who {} was a _ of thirty.",
    "I had a cousin who {}, named _.",
    "A colleague {}. That was _, I believe.",
    '"I {}," _ told me.',
    '"I {}," recalls the _ today.',
    '_ wrote in a letter, "I {}."',
    'A _ told us: "I {}."',
    "I {} when I was a _.",
]
# "{}" is a noun for a person.
ABOUT_A_WORKER = [
    "The {} said that _ would come.",
    "A {} lost _ job last week.",
    "The {} nodded and shook _ head.",
    "Our {} is away, because _ is ill.",
    "Ask the {} whether _ can do it.",
    "The {} came in. _ looked tired.",
    "They thanked the {} for _ work.",
    "The {} told us about _ family.",
    "I called the {} and asked _ for advice.",
    "The {} was a _ in a grey coat.",
    "The {}, _ Jones, lives here.",
    "I know a {} named _.",
    "The {}'s first name is _.",
    "_ is the best {} in town.",
]
# "{}" is an adjective.
ABOUT_A_TRAIT = [
    "The {} _ sat down.",
    "What a {} _ you are!",
    "The {} one said that _ knew.",
]
# "{}" is somebody whose gender is known, and "{other}" somebody else, most often of the other gender.
ABOUT_A_KNOWN_PERSON = [
    "{} says that _ will come.",
    "{} lost _ job last week.",
    "{} came in. _ looked tired.",
    "They thanked {} for _ work.",
    "Yesterday {} bought _ a ticket.",
    "I like {} and often visit _ at home.",
    "According to {}, _ was never there.",
    "{} was born in 1950, the _ of a farmer.",
    "{} was the eldest _ of the house.",
    "{} has always been like a _ to me.",
    "{} turned out to be the mayor's _.",
    "{} is my late cousin's _.",
    "{} stood beside _ on the stage.",
    "{} and _ travelled together.",
    "{} sat next to {other}, holding _ hand.",
    "{} looked at {other} and smiled at _.",
    "{other} asked {} what _ wanted.",
    "{} shouted at {other}, but _ did not listen.",
    "{other} knew that {} had done _ best.",
    "{} was married to {other}, whose _ was kind.",
]
# "{}" is somebody whose gender is known, "{their}" their possessive, and the blank is often their partner.
ABOUT_A_COUPLE = [
    "{} and the _ came in together.",
    "{} and {their} _ live nearby.",
    "{} and a _ were on the list.",
    "{} and _ moved abroad.",
    "{} danced with the _ all night.",
    "{} embraced the _ and wept.",
    "{} turned to the _ and spoke.",
    "{} fell in love with a _ from the north.",
    "{} got engaged to _ in May.",
    "{} eloped with _ that summer.",
    "{} never argued with {their} _.",
    "{} was visited by {their} _.",
    "{} has lost {their} _.",
    "{} got a divorce, and {their} former _ kept the house.",
    "{}'s _ paid for it.",
    "{} had been the _ of a judge.",
    "Both {} and the _ agreed.",
    "It is a tale of {} and a _.",
    "Was it {} or the _?",
]
# The first sentences of a story, about "{}" and "{other}".
STORY_OPENINGS = [
    "{} looked at {other}.",
    '"Wait," {} said to {other}.',
    "{} and {other} were at home.",
    "{} met {other} at work.",
    "{} married {other}.",
    "{} was waiting for {other}.",
    "{} wrote to {other}.",
    "{} had known {other} for years.",
    "{} came in with {other}.",
    "{} told {other} the news.",
]
