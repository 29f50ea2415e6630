from bot.platforms.telegram.crowd import Crowd


def test_a_crowd_is_many_people_within_a_second_and_never_one_who_writes_fast():
    crowd, seen = Crowd(), []
    for senders, now in (([1] * 100, 0), (range(2, 10), 0.4), ([10], 0.9), ([11], 1.5), ([], 30)):
        crowd.note(senders, now)
        seen.append(crowd.is_here)
    assert seen == [False, False, True, False, False]
