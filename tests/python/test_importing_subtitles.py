"""Importing SRT and WebVTT."""

import html.entities

from labelled import rows, written


def test_real_subtitles(shared_media, empty, encode):
    def cues(file):
        empty.add_media(file, encode(frames=20, rate=1))
        empty.import_annotations(
            file,
            shared_media / "captions" / file,
            media=encode(frames=20, rate=1),
            on_missing="skip",
        )
        return rows(empty, "captions", "start", "end", "text", dataset=file)

    first = (0, 1.234, "This is the first subtitle.")
    second = (2.345, 3.456, "This is the second subtitle.\nSecond subtitle with second line.")
    assert cues("typical.srt") == cues("typical_with_byte_order_mark.srt") == [first, second]
    assert cues("typical_with_comments.vtt") == [
        first,
        (2.345, 3.456, "This is the second subtitle."),
    ]
    assert cues("with_positioning.vtt")[0] == first
    assert [cue[:2] for cue in cues("with_overlapping_timestamps.vtt")] == [
        (0, 3),
        (1, 2),
        (4, 6),
        (5, 7),
    ]
    assert cues("typical_with_tags.srt")[0][2] == "This is  the first subtitle."


def test_subtitles_find_their_video_and_lose_only_markup(project, tmp_path):
    project.import_annotations(
        "d", written(tmp_path / "a.en.srt", "1\n0:00:01,0 --> 0:00:09,0\n<i>1 < 2</i> > 0\n")
    )
    project.import_annotations(
        "d",
        written(
            tmp_path / "b.vtt", "WEBVTT\n\nintro\n00:00.040 --> 00:00.080\n<v Guide>a &amp; b\n"
        ),
    )
    assert rows(project, "captions", "media_id", "frame", "last_frame", "text") == [
        (0, 25, 49, "1 < 2 > 0"),
        (1, 1, 1, "a & b"),
    ]


def test_automatic_captions_with_a_blank_first_line(project, tmp_path):
    content = (
        "WEBVTT\nKind: captions\n\n00:00.000 --> 00:01.000 align:start\n \nit&#8217;s<c> here</c>\n"
    )
    project.import_annotations("d", written(tmp_path / "a.vtt", content))
    assert rows(project, "captions", "text") == ["it\u2019s here"]


def test_character_references_are_those_of_html(project, tmp_path):
    names = sorted(html.entities.name2codepoint.keys() - {"lrm", "rlm"})
    text = "".join(f"&{name};" for name in [*names, "apos", "#X1F6B2", "#233"]) + " R&D; &x"
    content = f"WEBVTT\n\n00:00.000 --> 00:01.000\n&lrm;{text}\n"
    project.import_annotations("d", written(tmp_path / "a.vtt", content))
    assert rows(project, "captions", "text") == [html.unescape(text)]
