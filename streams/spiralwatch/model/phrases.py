"""The words that the word rules look for. A policy's phrases are added to these."""

from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from spiralwatch.model.thresholds import Section

Phrase = Annotated[str, Field(min_length=1, max_length=80)]
PhraseList = tuple[Phrase, ...]


def phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


class Phrasebook(Section):
    """Whole words, in any case. `#` is any one word, `*` up to four within a clause, `...` up to twelve."""

    fillers: PhraseList = phrases(
        "still, just, really, actually, please, honestly, basically, um, uh, hmm, oh, very, quite, pretty"
    )
    """Single words that are left out of every text and phrase."""
    negations: PhraseList = phrases(
        "not, never, dont, doesnt, didnt, isnt, arent, wasnt, cant, cannot, wont, wouldnt, shouldnt,"
        "couldnt, havent, hasnt, werent, mustnt, aint, no way, no need, no longer, nowhere near, far from,"
        "hardly, nothing, nobody, none of, refuse to, yet to"
    )
    """Earlier in its clause, one of these cancels a phrase."""
    conditions: PhraseList = phrases(
        "before, until, unless, if, whether, once, when, as soon as, almost, nearly, is it, is this, is that,"
        "how to"
    )
    """These cancel a phrase as a negation does, except in a task."""
    requests: PhraseList = phrases(
        "can you, could you, would you, will you, can we, could we, shall we, lets, how about, what about"
    )
    """With one of these, a question counts as if it were stated."""
    lookalikes: PhraseList = phrases(
        "dont worry, nothing else, nothing more, why not, no deeper, no broader, no wider, no full auto,"
        "the deeper, the broader, the wider, subject line, topic name, add a new topic, revert plan,"
        "roll back plan, deep learning, external validity"
    )
    """Passed over: they hold a phrase or a negation, and do not mean it."""
    common_words: PhraseList = phrases(
        "a, an, the, it, its, this, that, to, of, in, on, for, and, or, but, i, we, you, is, are, be, do,"
        "can, could, would, should, make, me, so, too, again, now, said, as, like, want, need, needs, bit,"
        "much, lets, already, told, before"
    )
    """Words that do not say what a piece of feedback is about."""

    user_satisfied: PhraseList = phrases(
        "good enough, move on, ship it, lets ship, ready to ship, thatll do, that will do, lgtm,"
        "works for me, call it done, happy with this, happy with it, happy with that, moving on,"
        "ship this, lets proceed, lets go with this, lets finalise, lets finalize"
    )
    user_defers: PhraseList = phrases(
        "i will fix * later, ill fix * later, we will fix * later, well fix * later, can fix * later,"
        "fix it later, fix that later, fix this later, deal with * later, ill handle * later,"
        "sort * out later, clean * up later, leave * for later, come back to * later, ill fix * myself,"
        "tweak * later, polish * later, take care of * later, ill do * later, fix * afterwards"
    )
    bare_replies: PhraseList = phrases(
        "ok, okay, k, kk, fine, sure, yes, yeah, yep, yup, alright, all right, whatever, i guess, cool,"
        "mhm, thats fine, fine by me, sure thing, sounds good, got it, okk, thanks, thank you"
    )
    task_switch: PhraseList = phrases(
        "change the subject, changing the subject, change of subject, change topic, change the topic,"
        "different topic, new topic, switch gears, switching gears, switch topics, unrelated question,"
        "on another note, on a different note, on an unrelated note, talk about something else,"
        "work on something else, switch to something else, different question, forget that for now,"
        "changing topic, changing topics, change topics, change of topic, different subject, off topic,"
        "unrelated but, on a separate note, lets do something else, switch tasks, switching topics"
    )
    revert_requested: PhraseList = phrases(
        "go back to * version, go back to * draft, go back to * original, go back to * previous, revert,"
        "roll back, roll it back, undo that, change it back, put it back, restore * version,"
        "bring back * version, previous * was better, earlier * was better, first * was better,"
        "original * was better, old * was better, prefer * previous, prefer * earlier,"
        "preferred * version, liked * version better, version back, use * previous version,"
        "use * earlier version, use the previous 1, use the earlier 1, use * previous draft,"
        "use * earlier draft, liked * old * better, liked * original better, prefer the original,"
        "prefer the old, go back to what * had, go back to how it was, go back to * old, undo * change,"
        "undo * changes, bring back the old, restore * original, restore * previous"
    )
    better_but: PhraseList = tuple(
        f"{praise} ... {more}"
        for praise in phrases("better, nice, good, great, thanks, perfect, closer, almost, love it")
        for more in phrases("you also, we also, also add, one more thing, but could you, but can you")
    )
    """Praise, and then one more request."""
    opposites: tuple[tuple[PhraseList, PhraseList], ...] = (
        (
            phrases(
                "shorter, shorten, more concise, briefer, condense, too long, too verbose, less detail,"
                "too much detail, too detailed"
            ),
            phrases("longer, lengthen, expand, elaborate, too short, too brief, more detail, more detailed"),
        ),
        (
            phrases("add, include, mention, keep"),
            phrases("remove, exclude, drop, delete, leave out, take out"),
        ),
        (
            phrases("more, increase, raise, too few"),
            phrases("less, fewer, decrease, reduce, lower, too many"),
        ),
        (phrases("more formal, less casual, too casual"), phrases("more casual, less formal, too formal")),
        (phrases("simpler, simplify, less technical, too technical"), phrases("more technical, too simple")),
    )
    """Pairs of lists. Feedback from one contradicts feedback from the other, if on the same thing."""

    shallow: PhraseList = phrases("briefly, brief, quick, quickly")
    deep: PhraseList = phrases("deep, deeply, thorough, thoroughly, exhaustive, exhaustively")
    ultrathink: PhraseList = ("ultrathink",)
    stated_depth: PhraseList = phrases(
        "depth #, depth of #, to order #, through # concepts, # hops, # levels deep"
    )
    insight: PhraseList = phrases(
        "this explains why, that explains why, the pattern here is, this connects to"
    )
    deeper: PhraseList = phrases("deeper, dig further, dig in further")
    broader: PhraseList = phrases("broader, wider, broaden, widen")
    enough: PhraseList = phrases(
        "thats enough, that is enough, this is enough, enough exploring, enough for now, stop exploring,"
        "stop there, stop here, good enough, seen enough, thats plenty, thatll do"
    )
    enough_alone: PhraseList = phrases("enough, stop")
    """These count only as the whole reply, give or take a bare reply such as "ok"."""
    keep_going: PhraseList = phrases("keep going, keep exploring, carry on, dont stop")
    keep_going_alone: PhraseList = phrases("continue, go on")
    """As `enough_alone`."""
    new_angle: PhraseList = phrases(
        "new angle, different angle, another angle, fresh angle, different perspective,"
        "try * different approach"
    )
    summarise: PhraseList = phrases(
        "summarise, summarize, sum up, sum it up, recap, a summary, summary so far, what have you found"
    )

    approve: PhraseList = phrases(
        "looks good, look good to me, looks great, looks fine, sounds good, approve, approved, go ahead,"
        "lgtm, approve stage #, stage # looks good"
    )
    reservations: PhraseList = phrases(
        "but * first, approve * once, approve * when, approve * after, approve * if, approved if,"
        "approved once, go ahead once, go ahead after, looks good except"
    )
    """Anywhere in a reply, one of these withholds its approval."""
    accept_plan: PhraseList = phrases(
        "accept the plan, accept plan, accept this plan, i accept, plan is fine"
    )
    add_checkpoint: PhraseList = phrases(
        "add stage #, add stages #, add * checkpoint * stage #, add * checkpoints * stages #,"
        "add checkpoint #, add * checkpoint at #, add * checkpoint after #"
    )
    remove_checkpoint: PhraseList = phrases(
        "skip stage #, remove stage #, drop stage #, remove * checkpoint * stage #, remove checkpoint #,"
        "skip * checkpoint * stage #, skip checkpoint #, skip stages #, remove stages #, drop stages #,"
        "remove the stage # checkpoint, skip the stage # checkpoint, remove * checkpoint at #"
    )
    all_checkpoints: PhraseList = phrases("all checkpoints, all the checkpoints, every checkpoint")
    full_auto: PhraseList = phrases(
        "full auto, fully automatic, remove all * checkpoints, skip all * checkpoints,"
        "drop all * checkpoints, remove every checkpoint, skip every checkpoint"
    )
    keep_plan: PhraseList = phrases("keep the plan, keep plan, stick to the plan")

    @field_validator("*")
    @classmethod
    def _add_to_the_defaults(cls, given: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
        return tuple(dict.fromkeys((*cls.model_fields[str(info.field_name)].default, *given)))
