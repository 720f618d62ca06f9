#include "model/config.h"

#include "base/json_text.h"
#include "model/stored_text.h"

#include <jansson.h>
#include <string.h>

static bool variant_combinations(const variant *variant, uint64_t *count)
{
    *count = 1;
    for (int i = 0; i < variant->count; i++)
        if (__builtin_mul_overflow(*count, variant->tunables[i].count, count))
            return false;
    return true;
}

bool layout_combinations(const layout *layout, uint64_t *count)
{
    *count = 0;
    for (int v = 0; v < layout->count; v++) {
        uint64_t own;
        if (!variant_combinations(&layout->variants[v], &own) ||
            __builtin_add_overflow(*count, own, count))
            return false;
    }
    return *count <= INT64_MAX;
}

int layout_find_variant(const layout *layout, const char *name)
{
    for (int v = 0; v < layout->count; v++) {
        const char *own = layout->variants[v].name;
        if (own && name ? strcmp(own, name) == 0 : own == name)
            return v;
    }
    return -1;
}

int variant_find_tunable(const variant *variant, const char *name)
{
    for (int i = 0; i < variant->count; i++)
        if (strcmp(variant->tunables[i].name, name) == 0)
            return i;
    return -1;
}

int tunable_find_value(const tunable *tunable, value v)
{
    /* A long list is nearly always ascending integers, so try a binary search before the scan. */
    for (size_t low = 0, high = tunable->count; v.kind == VALUE_INT && low < high;) {
        const size_t middle = (low + high) / 2;
        if (value_equal(tunable->values[middle], v))
            return (int)middle;
        if (tunable->values[middle].kind == VALUE_INT &&
            tunable->values[middle].integer < v.integer)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = 0; i < tunable->count; i++)
        if (value_equal(tunable->values[i], v))
            return (int)i;
    return -1;
}

point point_of_choice(const layout *layout, const choice *choice)
{
    const variant *variant = &layout->variants[choice->variant];
    point number = 0;
    for (int i = 0; i < variant->count; i++)
        number = number * variant->tunables[i].count + choice->at[i];
    for (int v = 0; v < choice->variant; v++) {
        uint64_t skipped;
        variant_combinations(&layout->variants[v], &skipped);
        number += skipped;
    }
    return number;
}

void point_to_choice(const layout *layout, point point, choice *out)
{
    *out = (choice){0};
    for (uint64_t own; out->variant < layout->count - 1; out->variant++) {
        variant_combinations(&layout->variants[out->variant], &own);
        if (point < own)
            break;
        point -= own;
    }
    const variant *variant = &layout->variants[out->variant];
    for (int i = variant->count - 1; i >= 0; i--) {
        out->at[i] = (uint16_t)(point % variant->tunables[i].count);
        point /= variant->tunables[i].count;
    }
}

point point_of_config(const layout *layout, const config *config)
{
    const variant *variant = &layout->variants[config->variant];
    choice choice = {.variant = config->variant};
    for (int i = 0; i < variant->count; i++) {
        const int at = tunable_find_value(&variant->tunables[i], config->values[i]);
        if (at < 0)
            return NO_POINT;
        choice.at[i] = (uint16_t)at;
    }
    return point_of_choice(layout, &choice);
}

void point_to_config(const layout *layout, point point, config *out)
{
    choice choice;
    point_to_choice(layout, point, &choice);
    const variant *variant = &layout->variants[choice.variant];
    out->variant = choice.variant;
    for (int i = 0; i < variant->count; i++)
        out->values[i] = variant->tunables[i].values[choice.at[i]];
}

uint64_t subset_count(const variant *variant, uint64_t some)
{
    uint64_t count = 1;
    for (; variant && some; some &= some - 1)
        count *= variant->tunables[__builtin_ctzll(some)].count;
    return count;
}

void subset_set(const variant *variant, uint64_t some, uint64_t number, config *config)
{
    for (; variant && some; some &= some - 1) {
        const tunable *t = &variant->tunables[__builtin_ctzll(some)];
        config->values[__builtin_ctzll(some)] = t->values[number % t->count];
        number /= t->count;
    }
}

uint64_t subset_number(const variant *variant, uint64_t some, const config *config)
{
    uint64_t number = 0;
    for (uint64_t weight = 1; some; some &= some - 1) {
        const tunable *t = &variant->tunables[__builtin_ctzll(some)];
        const int at = tunable_find_value(t, config->values[__builtin_ctzll(some)]);
        number += weight * (uint64_t)(at < 0 ? 0 : at);
        weight *= t->count;
    }
    return number;
}

void config_write(const layout *layout, const config *config, buffer *out)
{
    const variant *variant = &layout->variants[config->variant];
    buffer_add_text(out, variant->name ? variant->name : variant->count ? "" : "(no tunables)");
    for (int i = 0; i < variant->count; i++) {
        buffer_printf(out, "%s%s=", i || variant->name ? " " : "", variant->tunables[i].name);
        value_write(config->values[i], out);
    }
}

void point_write(const layout *layout, point point, buffer *out)
{
    config config;
    point_to_config(layout, point, &config);
    config_write(layout, &config, out);
}

/* Jansson would print 0.1 with 17 digits, and people read and compare this text in SQL. */
void config_write_json(const layout *layout, const config *config, buffer *out)
{
    const variant *variant = &layout->variants[config->variant];
    buffer_add_text(out, "{");
    if (variant->name) {
        buffer_add_text(out, "\"variant\":");
        write_json_text(variant->name, out);
    }
    for (int i = 0; i < variant->count; i++) {
        buffer_add_text(out, i || variant->name ? "," : "");
        write_json_text(variant->tunables[i].name, out);
        buffer_add_text(out, ":");
        if (config->values[i].kind == VALUE_TEXT)
            write_json_text(config->values[i].text, out);
        else
            value_write(config->values[i], out);
    }
    buffer_add_text(out, "}");
}

void point_write_json(const layout *layout, point point, buffer *out)
{
    config config;
    point_to_config(layout, point, &config);
    config_write_json(layout, &config, out);
}

static point point_of_object(const layout *layout, const json_t *object)
{
    const char *name = json_string_value(json_object_get(object, "variant"));
    config config = {.variant = layout_find_variant(layout, name)};
    if (config.variant < 0)
        return NO_POINT;
    const variant *variant = &layout->variants[config.variant];
    if (json_object_size(object) != (size_t)variant->count + (name != NULL))
        return NO_POINT;
    for (int i = 0; i < variant->count; i++)
        if (!value_of_json(json_object_get(object, variant->tunables[i].name), &config.values[i]))
            return NO_POINT;
    return point_of_config(layout, &config);
}

point point_of_json(const layout *layout, const char *json)
{
    config plain;
    if (read_stored_config(layout, json, &plain))
        return point_of_config(layout, &plain);
    json_t *object = json_loads(json, 0, NULL);
    const point found = json_is_object(object) ? point_of_object(layout, object) : NO_POINT;
    json_decref(object);
    return found;
}
