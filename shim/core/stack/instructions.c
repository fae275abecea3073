#include "core/stack/instructions.h"

#include "core/probe/elf_file.h"

/* What follows each x86-64 opcode. A capital letter means a ModRM byte, and then the same as the
 * small letter.
 *   n nothing    b 1 byte    w 2 bytes    e 3 bytes    d 4 bytes    a an address
 *   z 2 or 4 bytes, by operand size       v 2, 4 or 8 bytes         p it is a prefix
 *   + it leads to another opcode map      - it is invalid */
static const char one_byte_map[] = "NNNNbz--NNNNbz-+"
                                   "NNNNbz--NNNNbz--"
                                   "NNNNbzp-NNNNbzp-"
                                   "NNNNbzp-NNNNbzp-"
                                   "pppppppppppppppp"
                                   "nnnnnnnnnnnnnnnn"
                                   "--+NppppzZbBnnnn"
                                   "bbbbbbbbbbbbbbbb"
                                   "BZ-BNNNNNNNNNNNN"
                                   "nnnnnnnnnn-nnnnn"
                                   "aaaannnnbznnnnnn"
                                   "bbbbbbbbvvvvvvvv"
                                   "BBwn++BZenwnnb-n"
                                   "NNNN---nNNNNNNNN"
                                   "bbbbbbbbdd-bnnnn"
                                   "pnppnnBZnnnnnnNN";
static const char two_byte_map[] = "NNNN-nnnnn-n-NnB"
                                   "NNNNNNNNNNNNNNNN"
                                   "NNNN----NNNNNNNN"
                                   "nnnnnn-n+-+-----"
                                   "NNNNNNNNNNNNNNNN"
                                   "NNNNNNNNNNNNNNNN"
                                   "NNNNNNNNNNNNNNNN"
                                   "BBBBNNNnNNNNNNNN"
                                   "dddddddddddddddd"
                                   "NNNNNNNNNNNNNNNN"
                                   "nnnNBN--nnnNBNNN"
                                   "NNNNNNNNNNBNNNNN"
                                   "NNBNBBBNnnnnnnnn"
                                   "NNNNNNNNNNNNNNNN"
                                   "NNNNNNNNNNNNNNNN"
                                   "NNNNNNNNNNNNNNNN";

typedef struct {
    cg_bytes code;
    size_t at;
    unsigned map, opcode; /* the maps are numbered as in a VEX prefix */
    unsigned extension;   /* ModRM's middle field, which is a part of some opcodes */
    bool is_16_bit, is_64_bit, has_short_address;
} x86_reader;

static unsigned next_byte(x86_reader *in) {
    return (unsigned)cg_field(in->code, in->at++, 1);
}

static int64_t sign_extend(uint64_t value, unsigned bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* Returns the opcode's letter in the maps above. */
static char read_opcode(x86_reader *in) {
    enum { ESCAPE = 0x0f, VEX2 = 0xc5, VEX3 = 0xc4 };
    while (one_byte_map[in->opcode = next_byte(in)] == 'p') {
        in->is_16_bit |= in->opcode == 0x66;
        in->has_short_address |= in->opcode == 0x67;
        in->is_64_bit = (in->opcode & 0xf8) == 0x48;
    }
    if (one_byte_map[in->opcode] != '+')
        return one_byte_map[in->opcode];
    if (in->opcode == ESCAPE) {
        uint64_t second = cg_field(in->code, in->at, 1);
        in->map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
        in->at += in->map > 1;
    } else {
        unsigned map = next_byte(in) & 7;
        in->map = in->opcode == VEX2 ? 1 : map;
        in->at += in->opcode == VEX2 ? 0 : in->opcode == VEX3 ? 1 : 2;
    }
    in->opcode = next_byte(in);
    return (char)(in->map == 0   ? '-'
                  : in->map == 1 ? two_byte_map[in->opcode]
                  : in->map == 3 ? 'B'
                                 : 'N');
}

static void read_modrm(x86_reader *in) {
    unsigned modrm = next_byte(in);
    unsigned mode = modrm >> 6;
    unsigned base = mode != 3 && (modrm & 7) == 4 ? next_byte(in) & 7 : modrm & 7;
    in->extension = modrm >> 3 & 7;
    in->at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
}

static size_t immediate_size(const x86_reader *in, char letter) {
    size_t operand = in->is_16_bit && !in->is_64_bit ? 2 : 4;
    /* In this opcode group, only TEST has an immediate operand. */
    if (in->map == 0 && (in->opcode == 0xf6 || in->opcode == 0xf7) && in->extension > 1)
        return 0;
    switch (letter | 0x20) {
    case 'b':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
        return operand;
    case 'v':
        return in->is_64_bit ? 8 : operand;
    case 'a':
        return in->has_short_address ? 4 : 8;
    default:
        return 0;
    }
}

static cg_flow x86_flow(const x86_reader *in) {
    unsigned opcode = in->map << 8 | in->opcode;
    unsigned group = opcode == 0xff ? in->extension : 0;
    if (opcode >> 4 == 0x7 || opcode >> 4 == 0x18 || (opcode >= 0xe0 && opcode <= 0xe3))
        return CG_FLOW_BRANCH;
    if (opcode == 0xe9 || opcode == 0xeb)
        return CG_FLOW_JUMP;
    if (opcode == 0xe8 || group == 2)
        return CG_FLOW_CALL;
    if (opcode == 0xc2 || opcode == 0xc3 || opcode == 0xcc || opcode == 0x10b || group == 4)
        return CG_FLOW_END;
    return opcode == 0x90 || opcode == 0x11f ? CG_FLOW_NOP : CG_FLOW_NEXT;
}

static cg_instruction decode_x86(cg_bytes code, uint64_t address) {
    x86_reader in = {code};
    char letter = read_opcode(&in);
    if (letter >= 'A' && letter <= 'Z')
        read_modrm(&in);
    size_t immediate = immediate_size(&in, letter);
    cg_instruction one = {address, 0, in.at + immediate, x86_flow(&in)};
    if (letter == '-' || letter == '+' || one.size > code.size)
        return (cg_instruction){0};
    if ((immediate == 1 || immediate == 4) &&
        (one.flow == CG_FLOW_BRANCH || one.flow == CG_FLOW_JUMP))
        one.target =
            address + one.size +
            (uint64_t)sign_extend(cg_field(code, in.at, immediate), 8 * (unsigned)immediate);
    return one;
}

static cg_instruction decode_aarch64(cg_bytes code, uint64_t address) {
    static const struct {
        uint32_t mask, value;
        cg_flow flow;
        unsigned shift, bits; /* of the distance to the target, in instructions */
    } forms[] = {
        {0xfc000000, 0x14000000, CG_FLOW_JUMP, 0, 26},   /* B */
        {0xff000000, 0x54000000, CG_FLOW_BRANCH, 5, 19}, /* B.cond */
        {0x7e000000, 0x34000000, CG_FLOW_BRANCH, 5, 19}, /* CBZ, CBNZ */
        {0x7e000000, 0x36000000, CG_FLOW_BRANCH, 5, 14}, /* TBZ, TBNZ */
        {0xfc000000, 0x94000000, CG_FLOW_CALL},          /* BL */
        {0xfee00000, 0xd6200000, CG_FLOW_CALL},          /* BLR */
        {0xfe000000, 0xd6000000, CG_FLOW_END},           /* BR, RET */
        {0xffe00000, 0xd4200000, CG_FLOW_END},           /* BRK */
        {0xffffffff, 0xd503201f, CG_FLOW_NOP},           {0, 0, CG_FLOW_NEXT},
    };
    uint64_t word = cg_field(code, 0, 4);
    size_t i = 0;
    while ((word & forms[i].mask) != forms[i].value)
        i++;
    cg_instruction one = {address, 0, code.size < 4 ? 0 : 4, forms[i].flow};
    if (forms[i].bits)
        one.target = address + 4 * (uint64_t)sign_extend(word >> forms[i].shift, forms[i].bits);
    return one;
}

cg_instruction cg_decode_instruction(unsigned machine, cg_bytes code, uint64_t address) {
    return machine == EM_X86_64    ? decode_x86(code, address)
           : machine == EM_AARCH64 ? decode_aarch64(code, address)
                                   : (cg_instruction){0};
}
