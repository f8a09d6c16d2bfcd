"""SWE-agent's .traj files. Their `history` is not read: it repeats the steps, after any demonstration."""

from spiralwatch.formats.transcripts.base import Reader
from spiralwatch.formats.transcripts.tokens import tokens
from spiralwatch.formats.transcripts.values import Fields, fields_of, objects_in, sum_of, unpacked, words_of


class SweAgent(Reader):
    name = "SWE-agent trajectory"

    @staticmethod
    def recognises(record: Fields) -> bool:
        steps = objects_in(record.get("trajectory"))
        if not steps:
            return "trajectory" in record and "environment" in record
        return "action" in steps[0] and "observation" in steps[0]

    def read(self, record: Fields) -> None:
        session, info = self.new_run(None, "swe-agent"), fields_of(record.get("info"))
        for step in objects_in(record.get("trajectory")):
            if command := words_of(step.get("action")).strip():
                session.call(None, command.split(maxsplit=1)[0], {"command": command})
                session.answer(None, step.get("observation"))
            else:
                session.reply(words_of(step.get("response")))
        stats = info.get("model_stats")
        used = tokens(sum_of(stats, "tokens_sent"), sum_of(stats, "tokens_received"))
        agent = fields_of(fields_of(unpacked(record.get("replay_config"))).get("agent"))
        session.spend(used, sum_of(stats, "instance_cost"), fields_of(agent.get("model")).get("name"))
        session.finish(info.get("exit_status"))
