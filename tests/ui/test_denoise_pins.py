def test_both_comparisons_keep_the_pins(visit):
    denoise = visit("denoise").set(prefix="The cat", suffix=".", missing_tokens=2).run("Denoise")
    denoise.find('.cell[data-key="0.0"]').click()
    pinned = denoise.run(denoise.find(".cellcard button.take").nth(2).click).trace()["request"]["pins"]["0"]
    denoise.unfold("policies", "quality")
    for tool, button in (("policies", "Compare the policies"), ("quality", "Plot steps against quality")):
        trials = denoise.run(button).trace(denoise.panel(tool))["steps"]
        assert {trial["token_ids"][0] for trial in trials} == {pinned}
