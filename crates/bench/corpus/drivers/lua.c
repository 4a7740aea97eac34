// Runs a script with loops, calls, tables, strings and garbage.
#include "driver.h"
#include "lauxlib.h"
#include "lualib.h"

static const char SCRIPT[] =
    "local composite, primes = {}, {}\n"
    "for n = 2, 30000 do\n"
    "  if not composite[n] then\n"
    "    primes[#primes + 1] = n\n"
    "    for multiple = n * n, 30000, n do composite[multiple] = true end\n"
    "  end\n"
    "end\n"
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end\n"
    "local endings, roots = {}, 0\n"
    "for ending in table.concat(primes, ','):gmatch('(%d%d),') do\n"
    "  endings[ending] = (endings[ending] or 0) + 1\n"
    "  roots = roots + math.sqrt(tonumber(ending))\n"
    "end\n"
    "print(#primes, size(tree(12)), endings['37'], ('%.3f'):format(roots))\n";

int main(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    REQUIRE(luaL_dostring(state, SCRIPT) == LUA_OK);
    lua_close(state);
}
